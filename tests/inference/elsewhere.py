"""ONNX Runtime in another process, for the stand-in GPU of a machine on which it would abort."""

import os
import pickle
import subprocess
import sys
import weakref


def session(model):
    """One that computes each layer as it is written."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


class RemoteSession:
    """A `session` in another process. Under qemu, HOST_PYTHON names an interpreter outside it."""

    def __init__(self, model):
        command = [os.environ.get("HOST_PYTHON", sys.executable), "-I", __file__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        weakref.finalize(self, self._process.communicate)
        _send(model, self._process.stdin)

    def run(self, names, inputs):
        _send((names, inputs), self._process.stdin)
        return pickle.load(self._process.stdout)


def _send(value, pipe):
    pickle.dump(value, pipe, protocol=4)
    pipe.flush()


if __name__ == "__main__":
    served = session(pickle.load(sys.stdin.buffer))
    while sys.stdin.buffer.peek():
        _send(served.run(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
