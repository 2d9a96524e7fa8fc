#include "tools/doctor/doctor.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "cli/shared/command.hpp"

namespace pmukit::commands {
namespace {

constexpr std::string_view kDoctorSummary = "Say what can be counted here, and how to get more";
constexpr std::size_t kDetailColumn = 31;
constexpr std::size_t kPlainWidth = 110;

cli::Palette::Style style_of(doctor::Health health) {
  if (health == doctor::Health::ok) return cli::Palette::green;
  return health == doctor::Health::limited ? cli::Palette::yellow : cli::Palette::red;
}

/// A fix that several checks share is spelt out once.
std::string fix_of(const doctor::Check& check, const doctor::Survey& survey) {
  const auto first =
      std::find_if(survey.checks.begin(), survey.checks.end(),
                   [&](const doctor::Check& other) { return other.finding.remedy == check.finding.remedy; });
  return &*first == &check ? "fix: " + check.finding.remedy : format("fix: as for {}", first->name);
}

Result<void> print_survey(const doctor::Survey& survey) {
  const cli::Palette paint(STDOUT_FILENO);
  const std::size_t width =
      std::max(cli::terminal_width(STDOUT_FILENO).value_or(kPlainWidth), 2 * kDetailColumn);
  std::string text;
  for (const doctor::Check& check : survey.checks) {
    const doctor::Finding& finding = check.finding;
    std::string detail;
    cli::append_wrapped(detail, finding.detail, kDetailColumn, width);
    if (!finding.remedy.empty()) cli::append_wrapped(detail, fix_of(check, survey), kDetailColumn, width);
    append(text, "{:<18}{}{}", check.name,
           paint(style_of(finding.health), format("{:<13}", to_string(finding.health))),
           std::string_view(detail).substr(std::min(kDetailColumn, detail.size())));
  }
  return cli::print(text);
}

Result<void> write_survey(const doctor::Survey& survey, cli::Format layout) {
  cli::RowWriter writer(STDOUT_FILENO, layout, {{"check"}, {"status"}, {"detail"}, {"remedy"}});
  for (const auto& [name, finding] : survey.checks)
    writer.add({name, to_string(finding.health), std::string_view(finding.detail),
                std::string_view(finding.remedy)});
  return writer.flush();
}

Result<int> run_doctor(cli::Arguments arguments) {
  cli::Options options("doctor", kDoctorSummary,
                       "pmukit doctor\n"
                       "pmukit doctor --format json\n"
                       "pmukit doctor --sysroot /host");
  cli::CommonFlags flags;
  flags.add_platform(options);
  flags.add_format(options);
  if (!PMUKIT_TRY(options.parse(arguments))) return 0;
  const cli::Format layout = PMUKIT_TRY(flags.format());
  const doctor::Survey survey = doctor::survey(kernel::live(), PMUKIT_TRY(flags.counting_platform()));
  PMUKIT_TRY(layout == cli::Format::table ? print_survey(survey) : write_survey(survey, layout));
  return survey.can_count ? 0 : cli::kExitFindings;
}

}  // namespace

extern const cli::Command doctor_command{"doctor", kDoctorSummary, run_doctor};

}  // namespace pmukit::commands
