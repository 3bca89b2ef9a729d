import subprocess
import sys

SCRIPT = """
import sys
from pentad.runtime.startup import initialize_tensorflow

initialize_tensorflow()
print("tensorflow" in sys.modules, "keras" in sys.modules)
import keras

print(keras.optimizers.Adam.__name__)
"""


def test_initialization_defers_keras_import_and_is_silent():
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert (process.stdout.split(), process.stderr) == (["True", "False", "Adam"], "")
