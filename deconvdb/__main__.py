"""`python -m deconvdb`"""

from deconvdb.cli.main import main

main()
