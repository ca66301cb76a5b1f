from ..common.cli import main
from .task import CharRNNTask

if __name__ == "__main__":
    main(CharRNNTask)
