#include "language/unread.h"

#include "binary/exports.h"

static bool exports(const struct pfl_binary *binary, const char *name)
{
    Elf64_Sym symbol;
    return pfl_image_find_export(binary->image, name, &symbol);
}

static bool is_ruby(const struct pfl_binary *binary)
{
    return exports(binary, "ruby_run_node");
}

static bool is_php(const struct pfl_binary *binary)
{
    return exports(binary, "zend_execute");
}

static bool is_perl(const struct pfl_binary *binary)
{
    return exports(binary, "Perl_runops_standard");
}

const struct pfl_language pfl_ruby_language = {
    "Ruby", is_ruby,
    .advice =
        "rbspy shows them, and ruby --yjit-perf (3.3 and later) names those that it compiles"};
const struct pfl_language pfl_php_language = {"PHP", is_php,
                                              .advice = "phpspy or Excimer shows them"};
const struct pfl_language pfl_perl_language = {"Perl", is_perl,
                                               .advice = "Devel::NYTProf shows them"};
