import pytest


class Sizer:
    """Runs the command line on a model's bytes."""

    def __init__(self, cli, write):
        self.cli = cli
        self.write = write

    def path(self, model):
        return self.write(model, "model.onnx")

    def tensors(self, model, *options):
        return {entry["name"]: entry for entry in self.cli.json("tensors", self.path(model), *options)["tensors"]}

    def sizes(self, model, *options):
        return self.cli.json("size", self.path(model), *options)["graphs"][0]

    def warnings(self, model, *options):
        return self.cli("size", self.path(model), *options).stderr

    def refusal(self, model, *options):
        return self.cli.refusal("size", self.path(model), *options)


@pytest.fixture
def sizer(cli, write):
    return Sizer(cli, write)
