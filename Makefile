PYTHON ?= python3
BIN := .venv/bin

.PHONY: venv demo lint lint-editor check test model benchmark-peers

venv: .venv/ready
	@$(BIN)/python requirements/messages.py

# Where ROS is sourced, the environment uses it and keeps its numpy. Elsewhere it gets ROS wheels.
.venv/ready: setup.py package.xml requirements/dev.txt requirements/ros.txt
	@if $(PYTHON) -c "import rclpy" 2>/dev/null && [ -n "$$ROS_DISTRO" ]; then \
	    $(PYTHON) -m venv --system-site-packages .venv && \
	    ros="numpy==$$($(PYTHON) -c 'import numpy; print(numpy.__version__)')"; \
	else \
	    $(PYTHON) -m venv .venv && ros="-r requirements/ros.txt"; \
	fi && \
	echo "Installing into .venv; this takes a minute or two." && \
	$(BIN)/python -m pip install -q --upgrade pip && \
	$(BIN)/python -m pip install -q -e . -r requirements/dev.txt $$ros
	@touch .venv/COLCON_IGNORE $@

# BAG goes through the environment unexpanded, so that no character in a path means anything.
demo: export DEMO_BAG := $(value BAG)
unexport BAG
demo: .venv/ready
	@$(BIN)/scene_elm demo $${DEMO_BAG:+-- "$$DEMO_BAG"}

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@if command -v npm >/dev/null; then $(MAKE) -s lint-editor; \
	else echo "The editor's scripts are not checked, since that needs npm."; fi

lint-editor: node_modules/ready
	npm run --silent check

node_modules/ready: package.json
	npm install --silent --no-audit --no-fund --no-package-lock
	@touch node_modules/COLCON_IGNORE $@

# The pytest plugins of a sourced ROS do not load in a current pytest. Live tests mostly wait.
# Hundreds of processes are started, so they must be able to keep their bytecode.
PYTEST := PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 OPENBLAS_NUM_THREADS=1 ROS_PYTHON_CHECK_FIELDS=1 \
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -p xdist.plugin -n 3 --dist worksteal

check: lint
	$(PYTEST) -m "not slow"

test: venv lint
	$(PYTEST)

model: .venv/ready
	$(BIN)/python -m pip install -q "torch>=2.13"
	$(BIN)/scene_elm rebuild --filters -o lidar_scene_elm/models/default.npz

benchmark-peers: venv
	$(BIN)/python -m pip install -q -r requirements/benchmarks.txt
