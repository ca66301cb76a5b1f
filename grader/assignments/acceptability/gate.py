"""The handout's rule on libraries, which every part asks about before anything else."""

from ...checking import Check, Part, Student, expect


def import_gate(part: Part) -> Check:
    """Give `part` a first check. It earns nothing, and the part's other checks need it."""

    @part.check(points=0)
    def allowed_imports(student: Student) -> None:
        """Only torch, numpy, pandas, matplotlib and the standard library are imported"""
        found = student.call("imports", "reading the imports", [(str, int, str)])
        expect(
            not found,
            "; ".join(f"{file}, line {line}, imports {library}" for file, line, library in found[:5]),
            "Any other library forfeits the assignment, so remove the import. Import your own files with a dot: "
            "from .data import encode.",
        )

    return allowed_imports
