"""pytest-testmon crashes on code whose file name has no extension. This makes it skip those."""

from testmon.testmon_core import TestmonData

fingerprints = TestmonData.get_tests_fingerprints


def of_named_files(self, covered, reports):
    named = {
        test: {name: lines for name, lines in files.items() if "." in name} for test, files in covered.items()
    }
    return fingerprints(self, named, reports)


TestmonData.get_tests_fingerprints = of_named_files
