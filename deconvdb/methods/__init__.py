"""One module a method, each with a `METHOD`. The interface is in `deconvdb.interface`."""
