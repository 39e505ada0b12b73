"""`python -m noiseless` is the `noiseless` command."""

from noiseless.cli import main

if __name__ == "__main__":
    main()
