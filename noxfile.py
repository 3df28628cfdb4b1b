"""Project tasks. The usual ones run in the current environment, so torch is installed only once."""

from pathlib import Path

import nox

nox.options.default_venv_backend = "none"
nox.options.sessions = ["lint", "types", "docs", "tests"]

ONE_THREAD = {"OMP_NUM_THREADS": "1"}
TORCH = "torch==2.13.0"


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
def docs(session: nox.Session) -> None:
    """Run the guide, or the pages after --, and build the manual in build/docs; a warning fails."""
    session.run("python", "docs/run_guide.py", *session.posargs, env=ONE_THREAD)
    session.run("sphinx-build", "--quiet", "--fresh-env", "--fail-on-warning", "docs", "build/docs")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests on all cores; arguments after -- go to pytest."""
    session.run("pytest", "-q", "-n", "auto", *session.posargs, env=ONE_THREAD)


@nox.session
def browser(session: nox.Session) -> None:
    """Check the report in Chromium, which must be on the path; pictures go to build/browser."""
    session.run("pytest", "-q", "tests/report/in_browser.py", *session.posargs, env=ONE_THREAD)


@nox.session(venv_backend="venv")
@nox.parametrize("source", ["wheel", "git"])
def install(session: nox.Session, source: str) -> None:
    """Install a built wheel, or the last commit by URL, and run the demo from another folder."""
    folder = Path(session.create_tmp()).resolve()
    session.install(TORCH)
    if source == "wheel":
        # The wheel is built from the source distribution, which checks that too.
        session.install("build")
        session.run("python", "-m", "build", "--outdir", folder, silent=True)
        session.install(*folder.glob("*.whl"))
    else:
        session.install(f"git+{Path.cwd().as_uri()}")
    session.chdir(folder)
    session.run("slopecast", "demo")
    if not Path("slopecast-demo/report.html").stat().st_size:
        session.error("The demo wrote an empty report.")


@nox.session(venv_backend="venv")
def oldest(session: nox.Session) -> None:
    """Run the tests with every dependency at its declared lower bound."""
    project = nox.project.load_toml("pyproject.toml")["project"]
    wanted = project["dependencies"] + [
        r for rs in project["optional-dependencies"].values() for r in rs
    ]
    session.install(TORCH)
    session.install("-e", ".[test]", *(r.replace(">=", "==") for r in wanted if ">=" in r))
    # Two versions of numba would write over each other's compiled kernels.
    session.env["NUMBA_CACHE_DIR"] = str(Path(session.create_tmp()).resolve())
    tests(session)


@nox.session
def pretrain(session: nox.Session) -> None:
    """Retrain the shipped networks, seeded, on one core; a stopped run resumes."""
    session.run("python", "-m", "slopecast._pretrain", *session.posargs, env=ONE_THREAD)
