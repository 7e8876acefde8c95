"""A pytest plugin that notes what was collected, what failed and how long each test took."""

import json
import os


class Listener:
    def __init__(self):
        self.seen = {"collected": [], "failed": [], "broken": [], "seconds": {}}

    def pytest_collection_finish(self, session):
        self.seen["collected"] = [item.nodeid for item in session.items]

    def pytest_collectreport(self, report):
        if report.failed:
            self.seen["broken"].append(report.nodeid)

    def pytest_runtest_logreport(self, report):
        seconds = self.seen["seconds"]
        seconds[report.nodeid] = seconds.get(report.nodeid, 0) + report.duration
        if report.failed:
            self.seen["failed"].append(report.nodeid)


def pytest_configure(config):
    listener = Listener()
    config.pluginmanager.register(listener)

    def write():
        with open(os.environ["LISTENER_OUTPUT"], "w") as file:
            json.dump(listener.seen, file)

    config.add_cleanup(write)
