"""The proposal for Maven or Gradle.

Both download a test runner only when they start it, and `fix.verify` has no network. So `setup` starts the tests too,
with a filter that none of them matches.
"""

import os

from pipeline.tools.onboarding.toolchain.project import Project, Toolchain, read

_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
# The filter has to match a class, or Surefire stops before it fetches its provider.
_NO_MAVEN_TEST = "'-Dtest=*#noSuchTest' -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
_NO_GRADLE_TEST = (
    "allprojects { tasks.withType(Test) { filter { "
    'includeTestsMatching "NoSuchTest"; failOnNoMatchingTests = false } } }'
)


def propose(project: Project) -> Toolchain:
    """Proposes Maven's commands or Gradle's. A project with both gets Maven's, unless its CI runs only Gradle."""
    has_gradle = any(map(project.has, _GRADLE_FILES))
    prefers_gradle = has_gradle and _ci_runs(project, "gradle") and not _ci_runs(project, "mvn")
    if project.has("pom.xml") and not prefers_gradle:
        maven = f"{_program(project, 'mvn')} --batch-mode --no-transfer-progress"
        # One module may need another's jar. `verify` would add the integration tests, which tend to need services.
        goal = "package" if "<module>" in read(project.root / "pom.xml") else "test"
        return Toolchain((f"{maven} {goal} {_NO_MAVEN_TEST}",), (f"{maven} --offline {goal}",))
    if has_gradle:
        gradle = f"{_program(project, 'gradle')} --no-daemon"
        setup = (f"echo '{_NO_GRADLE_TEST}' > ~/no-tests.gradle", f"{gradle} --init-script ~/no-tests.gradle test")
        return Toolchain(setup, (f"{gradle} --offline test",))
    return Toolchain()


def _ci_runs(project: Project, tool: str) -> bool:
    return bool(project.job_that(lambda command: tool in command or f"./{tool}w" in command))


def _program(project: Project, tool: str) -> str:
    """Prefers the project's wrapper. One that was committed from Windows is not executable."""
    if not project.has(wrapper := f"{tool}w"):
        return tool
    return f"./{wrapper}" if os.access(project.root / wrapper, os.X_OK) else f"bash {wrapper}"
