"""python -m homework.names"""

from ..common.cli import main
from .task import NamesTask

if __name__ == "__main__":
    main(NamesTask)
