#include <spdlog/spdlog.h>

#include "launch/commands/commands.h"
#include "support/error.h"
#include "support/files.h"
#include "trainer/decode/loaded_models.h"
#include "trainer/export/exported_model.h"

namespace tarjuma {

ExitCode export_command(const ExportOptions& options) {
  const fs::path out = (fs::weakly_canonical(fs::absolute(options.out)) / "").parent_path();
  if (fs::exists(out) && (!fs::is_directory(out) || !fs::is_empty(out))) {
    throw InputError("{}: is there already, and is not an empty folder. Choose another --out",
                     out.string());
  }
  const ExportedModel model(options.model);
  const bool is_for_transformers = options.format == "transformers";
  const bool is_encoder = is_for_transformers && options.from.empty() && options.to.empty() &&
                          !(model.options().is_pre_norm() && model.options().has_decoder());
  const Direction direction =
      is_encoder ? Direction()
                 : choose_direction(options.model, model.options(), {options.from, options.to});
  write_folder(out, [&](const fs::path& draft) {
    write_file(draft / kVocabularyFile, model.vocabulary().bytes());
    if (is_encoder) {
      export_encoder(model, draft);
    } else {
      (is_for_transformers ? export_to_transformers : export_to_ctranslate2)(model, direction,
                                                                             draft);
    }
  });
  spdlog::info("the {} is in {}, and example.py there loads it",
               is_encoder ? "encoder" : direction.name() + " translator", out.string());
  if (is_encoder && model.options().has_decoder())
    spdlog::info("for the whole translator, add --from and --to");
  return kDone;
}

}  // namespace tarjuma
