"""Project tasks. They run in the current environment, so torch is installed only once."""

import nox

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "types", "tests"]


@nox.session
def lint(session: nox.Session) -> None:
    """Check the style of all code."""
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session: nox.Session) -> None:
    """Check the types in src/."""
    session.run("mypy")


@nox.session
def pretrain(session: nox.Session) -> None:
    """Retrain the shipped network, seeded, on one core; a stopped run resumes."""
    arguments = session.posargs or ["src/slopecast/neural/pretrained/weights.npz"]
    module = "slopecast.neural.pretrained._training"
    session.run("python", "-m", module, *arguments, env={"OMP_NUM_THREADS": "1"})


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests on all cores; arguments after -- go to pytest."""
    session.run("pytest", "-q", "-n", "auto", *session.posargs, env={"OMP_NUM_THREADS": "1"})
