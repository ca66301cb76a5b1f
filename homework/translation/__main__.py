"""Train, evaluate or translate: python -m homework.translation"""

from ..common.cli import main
from .task import TranslationTask

if __name__ == "__main__":
    main(TranslationTask)
