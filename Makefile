# A thin front for CMake. `make BUILD=DIR CMAKE_FLAGS=...` makes another build.
BUILD ?= build
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

configure = cmake -S . -B $(BUILD) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
	-DCMAKE_TARGET_MESSAGES=OFF $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) -j $(JOBS)

.PHONY: all demo test bench lint format clean

all:
	$(configure) -DPERFLET_TESTS=OFF
	$(compile)

demo:
	scripts/packages install build demo
	$(MAKE) all
	scripts/demo $(BUILD)

test:
	scripts/packages install build demo test
	$(configure) -DPERFLET_TESTS=ON
	$(compile)
	scripts/conda $(BUILD)/python 'python>=3.12'
	scripts/test $(BUILD) $(TESTS)

bench:
	scripts/packages install build demo test
	$(configure) -DPERFLET_TESTS=ON
	$(compile)
	$(BUILD)/bench/bench

lint:
	scripts/packages install build test lint
	scripts/lint $(BUILD)/lint

format:
	clang-format -i $$(scripts/sources)

clean:
	rm -rf $(BUILD)
