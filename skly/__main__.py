"""Run the command as ``python -m skly``."""

from skly.cli import main

if __name__ == "__main__":
    main(prog_name="skly")
