# A thin front to CMake, in pinned conda-forge environments. See docs/building.md.
JOBS ?= $(shell nproc)
PREFIX ?= $(HOME)/.local
CUDA ?= 0

ifeq ($(CUDA),1)
  ENV := .env-cuda
  TOOLKIT := .env-nvcc-12.9
  BUILD := build/cuda
  ARCHITECTURES ?= 60;70;75;80;86;90;100;120
  OPTIONS = $(call with_cuda,$(TOOLKIT),$(ARCHITECTURES))
else
  ENV := .env
  BUILD := build/cpu
  NOT_BUILT := %.cu comm/nccl_communicator.cpp trainer/devices/cuda_%.cpp
endif
export PATH := $(CURDIR)/$(ENV)/bin:$(PATH)

tool = $(CURDIR)/$(1)/bin/$(if $(2),x86_64-conda-linux-gnu-$(2))
configure = PATH="$(call tool,$(1)):$$PATH" cmake -S . -G Ninja --log-level=ERROR -Wno-author \
  -DCMAKE_PREFIX_PATH="$(CURDIR)/$(1)" -DTARJUMA_WERROR=ON \
  -DCMAKE_C_COMPILER="$(call tool,$(1),gcc)" -DCMAKE_CXX_COMPILER="$(call tool,$(1),g++)" \
  -DCMAKE_CXX_COMPILER_LAUNCHER="$(call tool,$(1))ccache" -DMPIEXEC_EXECUTABLE="$(call tool,$(1))mpirun"
# nvcc's environment, and the architectures.
with_cuda = -DTARJUMA_CUDA=ON -DTARJUMA_ARCHITECTURES="$(2)" \
  -DCMAKE_CUDA_COMPILER="$(call tool,$(1))nvcc" -DCMAKE_CUDA_HOST_COMPILER="$(call tool,$(1),g++)"
CTEST = ctest --output-on-failure --no-tests=error --parallel $(JOBS)
SOURCES = $(shell find comm datasets launch support tests trainer -name '*.cpp' -o -name '*.h' -o -name '*.cu')

.PHONY: all configure demo test sanitize lint format bench bench-updates bench-lstm bench-commands bench-data bench-ranks check-kills check-peers bundle install package clean
.NOTPARALLEL:
.DELETE_ON_ERROR:

all: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target tarjuma
	ln -sf $(notdir $(BUILD))/tarjuma build/tarjuma

configure: $(addsuffix /.complete,$(ENV) $(TOOLKIT))
	@$(call configure,$(ENV)) -B $(BUILD) -DTARJUMA_ENVIRONMENT="$(CURDIR)/$(ENV)" $(OPTIONS)

demo: all
	rm -rf build/demo
	build/tarjuma run configs/demo.toml --out build/demo
	build/tarjuma translate build/demo/model --from hi --to mr configs/sample/test.hi | paste configs/sample/test.hi -

test: all
	cmake --build $(BUILD) --parallel $(JOBS)
	$(CTEST) --test-dir $(BUILD)

# Open MPI must not patch the memory calls that AddressSanitizer has taken over.
sanitize: .env/.complete
	@$(call configure,.env) -B build/sanitize -DTARJUMA_SANITIZE=ON -DTARJUMA_WERROR=OFF
	cmake --build build/sanitize --parallel $(JOBS)
	OMPI_MCA_memory=^patcher TARJUMA_FUZZ_ROUNDS=20000 ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	  $(CTEST) --test-dir build/sanitize --exclude-regex Memory

CXX_IN_ENV = $(call tool,$(ENV),g++)
TIDY = .env-lint/bin/clang-tidy --quiet
TIDY_FLAGS = --gcc-toolchain="$(CURDIR)/$(ENV)" --target=x86_64-conda-linux-gnu \
  --sysroot="$$("$(CXX_IN_ENV)" -print-sysroot)"

# CMake leaves out the environment's headers where gcc finds them by itself, so clang is told.
lint: configure .env-lint/.complete
	@.env-lint/bin/clang-format --dry-run --Werror $(SOURCES)
	.env-lint/bin/ruff format --check bench
	.env-lint/bin/ruff check bench
	.env-lint/bin/mypy bench
	@printf '%s\n' $(filter %.cpp,$(filter-out $(NOT_BUILT),$(SOURCES))) | xargs -n 1 -P $(JOBS) \
	  $(TIDY) -p $(BUILD) --extra-arg=-DHWY_COMPILE_ONLY_STATIC --extra-arg=-isystem"$(CURDIR)/$(ENV)/include" \
	  --extra-arg=--gcc-toolchain="$(CURDIR)/$(ENV)" --extra-arg=--sysroot="$$("$(CXX_IN_ENV)" -print-sysroot)"
ifeq ($(CUDA),1)
	$(TIDY) $(filter %.cu,$(SOURCES)) -- -std=c++20 -I. --cuda-host-only -Wno-unknown-cuda-version \
	  --cuda-path="$(TOOLKIT)/targets/x86_64-linux" -isystem "$(ENV)/targets/x86_64-linux/include" -nocudalib $(TIDY_FLAGS)
endif

format: .env-lint/.complete
	@.env-lint/bin/clang-format -i $(SOURCES)
	.env-lint/bin/ruff format bench

# All but bench-updates need real text, which is not part of this project.
CORPORA ?= ../shared/corpora
HI_MR = $(CORPORA)/hi-mr
MODEL ?= build/hi-mr/model
PEERS = PATH="$(call tool,.env-peers):$$PATH" python

bench: bench-updates $(if $(wildcard $(CORPORA)),bench-lstm bench-commands)

bench-updates: all .env-peers/.complete
	$(PEERS) bench/updates.py build/tarjuma
	$(PEERS) bench/updates.py build/tarjuma --sizes --peers eager+tuned --rounds 1 --samples 2

bench-lstm: all .env-opennmt/.complete
	PYTHONPATH=.env-opennmt $(PEERS) bench/lstm.py build/tarjuma $(wildcard bench/lstm-*.toml)

bench-commands: all .env-ctranslate2/.complete | $(MODEL)
	PYTHONPATH=.env-ctranslate2 $(PEERS) bench/translating.py build/tarjuma $(MODEL) hi mr $(HI_MR)/test-bible $(HI_MR)/test-news
	$(PEERS) bench/preparing.py build/tarjuma --hi $(HI_MR)/*.hi.xz --mr $(HI_MR)/*.mr.xz
	$(PEERS) bench/scoring.py build/tarjuma $(addprefix $(CORPORA)/scoring/,ref.hi GTCOM.hi MS-EgDC.hi Online-G.hi)
	$(PEERS) bench/growth.py build/tarjuma $(MODEL) $(HI_MR)/train.hi.xz

# Its size is fixed, so that a change to init's rules does not change the benchmark.
build/hi-mr/model:
	build/tarjuma init --train $(HI_MR)/train.hi.xz $(HI_MR)/train.mr.xz --valid $(HI_MR)/valid.hi $(HI_MR)/valid.mr \
	  --from hi --to mr --time 7m > build/hi-mr.toml
	build/tarjuma run build/hi-mr.toml --out build/hi-mr \
	  --set vocabulary.size=2000 --set model.layers=3 --set model.decoder_layers=2

bench-ranks: all .env-peers/.complete
	.env-peers/bin/python bench/scaling.py build/tarjuma
	.env-peers/bin/python bench/resuming.py build/tarjuma

check-kills: all .env-peers/.complete
	.env-peers/bin/python bench/kills.py build/tarjuma

check-peers: all .env-peers/.complete .env-ctranslate2/.complete
	cmake --build $(BUILD) --target tarjuma_logits
	PYTHONPATH=.env-ctranslate2 .env-peers/bin/python bench/check_formats.py build/tarjuma $(BUILD)/tarjuma_logits
	.env-peers/bin/python bench/check_scores.py build/tarjuma

bench-data: all .env-peers/.complete
	.env-peers/bin/python bench/data_scaling.py build/tarjuma --hi $(HI) --mr $(MR)

# WHEEL is a site-packages folder with PyTorch, and WHEEL_CUDA is the CUDA that it was built for.
WHEEL ?= $(CURDIR)/.env-wheel
WHEEL_CUDA ?= 13.0
NVCC_ENV = .env-nvcc-$(WHEEL_CUDA)
BUNDLE_ARCHITECTURES = $(if $(filter 12.6,$(WHEEL_CUDA)),60;70;75;80;86;90,75;80;86;90;100;120)

bundle: .env-bundle/.complete $(NVCC_ENV)/.complete | $(WHEEL)
	@$(call configure,.env-bundle) -B build/bundle-$(WHEEL_CUDA) -DTARJUMA_WHEEL="$(abspath $(WHEEL))" \
	  $(call with_cuda,$(NVCC_ENV),$(BUNDLE_ARCHITECTURES))
	.env-bundle/bin/cmake --build build/bundle-$(WHEEL_CUDA) --parallel $(JOBS)
	bundle/pack .env-bundle build/bundle-$(WHEEL_CUDA) "$(WHEEL)" build/tarjuma-gpu.tar.xz

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

package: all
	cpack --config $(BUILD)/CPackConfig.cmake -B build
	rm -rf build/_CPack_Packages

clean:
	rm -rf build

CREATE = environments/create $(@D) $(addprefix --file ,$^)

# CMake remembers its compiler, so a new environment starts a new build.
.env/.complete: environments/common.txt environments/cpu.txt
	rm -rf build/cpu build/sanitize
	$(CREATE)

.env-cuda/.complete: environments/common.txt environments/cuda.txt
	rm -rf build/cuda
	CONDA_OVERRIDE_CUDA=12.9 $(CREATE)

.env-bundle/.complete: environments/common.txt environments/bundle.txt
	rm -rf build/bundle-*
	$(CREATE)

# Apart, since nvcc takes only an older GCC: 13 is the last that suits every CUDA from 12.6 on.
.env-nvcc-%/.complete:
	$(CREATE) cuda-nvcc=$* cuda-cudart-dev=$* gxx_linux-64=13

.env-peers/.complete: environments/peers.txt environments/peers-pypi.txt
	environments/create $(@D) --file $<
	$(@D)/bin/python -m pip install --quiet --requirement $(lastword $^)

.env-opennmt/.complete .env-ctranslate2/.complete: .env-%/.complete: environments/%.txt .env-peers/.complete
	rm -rf $(@D)
	.env-peers/bin/python -m pip install --quiet --no-deps --target $(@D) --requirement $<
	touch $@

.env-%/.complete: environments/%.txt
	$(CREATE)

$(CURDIR)/.env-wheel: | .env-bundle/.complete
	rm -rf "$@-partial"
	.env-bundle/bin/python -m pip install --quiet --no-compile --target "$@-partial" torch==2.11.0
	mv "$@-partial" "$@"
