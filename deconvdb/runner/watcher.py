"""How the runner tells a caller of its progress, without printing anything itself."""


class Watcher:
    """Hears how the work goes. This one ignores it; the command line's draws a progress bar."""

    def started(self, experiment: str, runs: int) -> None:
        """This many runs are to be computed."""

    def finished_run(self) -> None:
        """One more run has ended."""

    def advanced(self, label: str, done: int, chunks: int) -> None:
        """A run on a large cohort has finished another chunk."""

    def note(self, message: str) -> None:
        """Something that the user should know."""
