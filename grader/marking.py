"""From the checks' verdicts to a part's points.

A TA takes a quarter of a part for a real mistake, whichever of ten it is, and less for each further one. Checks that
merely divide the points among them can't do that. So a part keeps (the weighted share that passed) ** strictness.
"""

from dataclasses import replace

from .checking import Part
from .results import CheckResult


def marked(part: Part, results: list[CheckResult]) -> list[CheckResult]:
    """The results, with what was lost weighing more and what was earned less, so that they add up as before.

    A trained model's ramp stays as it is, and so does unwritten code, which costs just its share. A check that was
    not run, or could not be, counts as passed here.
    """
    code = part.checks[:-1] if part.targets else part.checks
    names, weights = {check.name for check in code}, sum(check.points for check in part.checks)
    worth = part.points * sum(check.points for check in code) / weights
    worth -= sum(result.points for result in results if result.name in names and result.cause == "unwritten")
    ran = [each for each in results if each.name in names and each.status != "error" and each.cause != "unwritten"]
    lost = min(1.0, sum((1 - result.share) * result.points for result in ran) / worth) if worth > 1e-9 else 0
    if not 0 < lost < 1 - 1e-9:
        return results
    kept = (1 - lost) ** part.strictness

    def weighed(result: CheckResult) -> CheckResult:
        earned = result.share * kept / (1 - lost)
        whole = earned + (1 - result.share) * (1 - kept) / lost
        return replace(result, share=earned / whole, points=result.points * whole)

    return [weighed(result) if result in ran else result for result in results]
