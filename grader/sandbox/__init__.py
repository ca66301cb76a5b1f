"""Runs untrusted code in a confined child process, which answers with plain data.

In the judge: `launcher` starts children, `connection` talks to one, `policy` says what it may do.
In the child: `server` forks it, `child` serves probes, `kernel` and `rules` confine it.
"""
