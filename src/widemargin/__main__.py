"""`python -m widemargin` is the `widemargin` command."""

from widemargin.cli.main import main

if __name__ == "__main__":
    main()
