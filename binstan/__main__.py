"""The command's start. Collecting garbage among its imports, and at its exit, frees nothing."""

import atexit
import gc


def main() -> None:
    gc.disable()
    from binstan import cli

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    cli.main()


if __name__ == "__main__":
    main()
