"""The Python front doors, which `deconvdb` exports."""
