"""`python -m cli` is `dbgctl`."""

from cli.main import main

if __name__ == "__main__":
    main()
