"""scikit-survival. Its models predict a risk, which is not an estimate of y."""

from pdlime_widgets.models.libraries.base import Library

LIBRARY = Library("sksurv", task="survival model")
