"""Fast support vector machines with a certificate of optimality."""

from widemargin.estimators.svc import SVC
from widemargin.solvers.certificate import Certificate

__all__ = ["SVC", "Certificate"]
