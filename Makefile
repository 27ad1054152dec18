# A thin front to CMake, in a pinned conda-forge environment. See docs/building.md.
ENV := $(CURDIR)/.env
export PATH := $(ENV)/bin:$(PATH)
JOBS ?= $(shell nproc)
PREFIX ?= $(HOME)/.local
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -Wno-dev -DCMAKE_PREFIX_PATH="$(ENV)" \
  -DCMAKE_C_COMPILER="$(ENV)/bin/gcc" -DCMAKE_CXX_COMPILER="$(ENV)/bin/g++" \
  -DMPIEXEC_EXECUTABLE="$(ENV)/bin/mpirun" -DCMAKE_CXX_COMPILER_LAUNCHER="$(ENV)/bin/ccache" \
  -DTARJUMA_WERROR=ON
CTEST = ctest --output-on-failure --no-tests=error --parallel $(JOBS)
SOURCES = $(shell find comm datasets launch support tests trainer -name '*.cpp' -o -name '*.h')

.PHONY: all demo test sanitize lint format bench bench-data install clean
.NOTPARALLEL:

all: build/build.ninja
	cmake --build build --parallel $(JOBS) --target tarjuma

demo: all
	rm -rf build/demo
	build/tarjuma run configs/demo.toml --out build/demo
	build/tarjuma inspect build/demo/model

test: build/build.ninja
	cmake --build build --parallel $(JOBS)
	$(CTEST) --test-dir build

sanitize: .env/.complete
	$(CONFIGURE) -B build/sanitize -DTARJUMA_SANITIZE=ON -DTARJUMA_WERROR=OFF
	cmake --build build/sanitize --parallel $(JOBS)
	ASAN_OPTIONS=detect_leaks=0 $(CTEST) --test-dir build/sanitize --exclude-regex Memory

lint: build/build.ninja .env/lint/.complete
	.env/lint/bin/clang-format --dry-run --Werror $(SOURCES)
	.env/lint/bin/ruff format --check bench
	.env/lint/bin/ruff check bench
	.env/lint/bin/mypy bench
	printf '%s\n' $(filter %.cpp,$(SOURCES)) | xargs -n 1 -P $(JOBS) .env/lint/bin/clang-tidy \
	  -p build --quiet --extra-arg=--gcc-toolchain="$(ENV)" --extra-arg=--target=$$(g++ -dumpmachine) \
	  --extra-arg=--sysroot=$$(g++ -print-sysroot) --extra-arg=-DHWY_COMPILE_ONLY_STATIC

format: .env/lint/.complete
	.env/lint/bin/clang-format -i $(SOURCES)
	.env/lint/bin/ruff format bench

bench: all .env/peers/.complete
	PATH="$(ENV)/peers/bin:$$PATH" .env/peers/bin/python bench/mlm_update.py build/tarjuma

bench-data: all .env/peers/.complete
	.env/peers/bin/python bench/data_scaling.py build/tarjuma --hi $(HI) --mr $(MR)

install: all
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build

build/build.ninja: .env/.complete
	$(CONFIGURE) -B build
	touch $@

.env/.complete: environments/build.txt
	environments/create $< .env

.env/%/.complete: environments/%.txt .env/.complete
	environments/create $< .env/$*
