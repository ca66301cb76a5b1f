from ..common.cli import main
from .task import DictionaryTask

main(DictionaryTask)
