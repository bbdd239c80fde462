#include "unwind/code_site.h"

#include "unwind/prologue.h"

bool pfl_function_find(const struct pfl_binary *binary, uint64_t address, struct pfl_fde *function)
{
    struct pfl_go_function go;
    if (!pfl_go_table_find(&binary->go, address, &go))
        return pfl_frames_find(&binary->frames, address, function);
    *function = (struct pfl_fde){.start = go.start, .end = go.end};
    return true;
}

struct pfl_code pfl_code_site_code(struct pfl_code_site site)
{
    static const uint8_t none[1];
    const struct pfl_image *image = pfl_binary_image(site.binary);
    uint64_t address;
    if (!image || !image->arch || !pfl_image_address(image, site.offset, &address))
        return (struct pfl_code){none, none, none, 0};
    return pfl_image_code(image, address);
}

struct pfl_transfer pfl_code_site_call(struct pfl_code_site call)
{
    struct pfl_code code = pfl_code_site_code(call);
    if (code.at == code.end)
        return (struct pfl_transfer){0};
    struct pfl_transfer transfer = call.binary->image->arch->call_before(pfl_code_moved(code, 1));
    struct pfl_code target = pfl_code_moved(code, (int64_t)(transfer.target - code.address));
    transfer.direct &= target.at != target.end;
    transfer.target += call.offset - code.address;
    return transfer;
}

bool pfl_code_site_bounds(struct pfl_code_site site, uint64_t *start, uint64_t *end)
{
    struct pfl_code code = pfl_code_site_code(site);
    struct pfl_fde function;
    if (code.at == code.end || !pfl_function_find(site.binary, code.address, &function))
        return false;
    *start = function.start;
    *end = function.end;
    return true;
}

uint64_t pfl_code_site_function(struct pfl_code_site site)
{
    uint64_t key[] = {site.binary->index, site.offset};
    uint64_t end;
    pfl_code_site_bounds(site, &key[1], &end);
    return pfl_hash_bytes(key, sizeof key);
}

uint64_t pfl_code_site_frame_size(struct pfl_code_site site)
{
    uint64_t start;
    uint64_t end;
    return pfl_code_site_bounds(site, &start, &end)
               ? pfl_prologue_frame_size(site.binary->image, start, end)
               : 0;
}
