"""`python -m reelfind`."""

from reelfind.cli.app import main

main()
