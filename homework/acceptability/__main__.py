from ..common.cli import main
from .task import AcceptabilityTask

if __name__ == "__main__":
    main(AcceptabilityTask)
