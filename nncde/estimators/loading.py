"""Loading saved models and predictions."""

from os import PathLike
from typing import Any

from nncde.estimators.forecaster import NNCDEForecaster
from nncde.estimators.regressor import NNCDERegressor
from nncde.estimators.survival import NNCDESurvival
from nncde.persistence import container

_ESTIMATOR_BY_KIND = {
    cls.stored_kind: cls for cls in (NNCDEForecaster, NNCDERegressor, NNCDESurvival)
}


def load(path: str | PathLike[str]) -> Any:
    """Read an estimator or a distribution written by its ``save``.

    No code from the file is executed.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    estimator or Distribution
        The saved object, which computes on the CPU.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from nncde import Distribution
    >>> with TemporaryDirectory() as directory:
    ...     Distribution.from_samples([[1, 2, 6]]).save(f"{directory}/d.nncde")
    ...     load(f"{directory}/d.nncde").median()
    array([2.])
    """
    content = container.read_content(path)
    if "distribution" in content:
        return content["distribution"]
    return _ESTIMATOR_BY_KIND[content["estimator"]]._from_stored_content(content)
