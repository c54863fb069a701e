"""Makes wheels/ with dep1 to dep3. Each has its number, and a command that prints it."""

import os
import zipfile

os.mkdir("wheels")
for n in 1, 2, 3:
    info = f"dep{n}-1.0.dist-info"
    files = {
        f"dep{n}.py": f"number = {n}\ndef main(): print('dep', number)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: dep{n}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\ndep{n} = dep{n}:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(f"wheels/dep{n}-1.0-py3-none-any.whl", "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
