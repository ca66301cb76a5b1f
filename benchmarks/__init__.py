"""Speed and memory, measured beside a baseline. Each module is a command."""
