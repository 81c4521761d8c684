"""Tables, figures and the HTML page, drawn from the catalogue alone."""
