"""Compare several values of an assignment's flags: python -m homework.sweep --help"""

from seqlab.sweep import main

if __name__ == "__main__":
    main()
