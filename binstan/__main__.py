"""The command's start. Collecting garbage among its imports, and at its exit, frees nothing."""

import atexit
import gc


def main() -> None:
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from binstan import cli

    cli.main()


if __name__ == "__main__":
    main()
