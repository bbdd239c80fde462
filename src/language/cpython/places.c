#include "language/cpython/places.h"

#define PROMISING 0.6
#define TRUSTED 0.9     /* of agreement */
#define RELIABLE 0.85   /* of a site's surveys */
#define LEAST_TRUST 0.2 /* what a place has that never agreed */

enum {
    FIRST_SURVEYS = 24, /* of a site; after them, one visit in SURVEY_INTERVAL is one */
    SURVEY_INTERVAL = 16,
    FEW_SURVEYS = 8,
    MOST_SURVEYS = 128, /* then its counts are halved */
    RANKED = 6,
    LONGEST_INSTRUCTION = 40, /* bytes, with its inline cache */
};

struct site {
    uint64_t visits;
    uint8_t surveys;
    uint8_t hits[PFL_PYTHON_PLACES];
    uint8_t frames[2][PFL_PYTHON_PLACES]; /* it held the frame, or its caller's */

    size_t ranked_count;
    uint8_t ranked[RANKED]; /* the best places for the instruction */
    uint8_t frame_place;
    bool is_returning;
};

struct inquiry {
    struct pfl_python_places *places;
    struct pfl_python_codes *codes;
    const struct pfl_python_sightings *sightings;
    const struct pfl_python_activation *activation;
    struct site *site;
};

void pfl_python_places_free(struct pfl_python_places *places)
{
    size_t position = 0;
    for (struct site *site; (site = pfl_map_next_pointer(&places->sites, &position));)
        free(site);
    pfl_map_free(&places->sites);
}

static uint64_t word_at(const struct inquiry *inquiry, size_t place)
{
    return place < inquiry->activation->count ? inquiry->activation->words[place] : 0;
}

static struct pfl_python_position position_at(const struct inquiry *inquiry, size_t place)
{
    return pfl_python_codes_find(inquiry->codes, word_at(inquiry, place));
}

static bool is_same_function(struct pfl_python_position a, struct pfl_python_position b)
{
    return a.code && b.code && a.code->bytecode == b.code->bytecode;
}

static double agreement(const struct pfl_python_places *places, size_t place)
{
    const struct pfl_python_place *counts = &places->places[place];
    return (double)counts->agreements / (double)(counts->compared + 1);
}

static double reliability(const struct site *site, size_t place)
{
    return (double)site->hits[place] / site->surveys;
}

static double score(const struct inquiry *inquiry, size_t place)
{
    double share = reliability(inquiry->site, place);
    double trust = LEAST_TRUST + agreement(inquiry->places, place);
    return share * share * trust * (place < PFL_REGISTERS ? 1.01 : 1);
}

/* Like position_at(), but reads a code object that is new to us. */
static struct pfl_python_position discover_at(const struct inquiry *inquiry, size_t place)
{
    struct pfl_python_position position = position_at(inquiry, place);
    if (position.code)
        return position;
    uint64_t frame = word_at(inquiry, inquiry->site->frame_place);
    if (!pfl_python_has_data_stack(inquiry->codes->heap.layout))
        pfl_python_codes_locate(inquiry->codes, pfl_python_codes_get(inquiry->codes, frame), 0);
    else if (inquiry->codes->heap.layout->code.copies)
        pfl_python_codes_locate(inquiry->codes,
                                pfl_python_frame_position(inquiry->codes, frame).code,
                                word_at(inquiry, place));
    pfl_python_codes_search(inquiry->codes, word_at(inquiry, place));
    return position_at(inquiry, place);
}

static void rank_places(const struct inquiry *inquiry)
{
    struct site *site = inquiry->site;
    double scores[RANKED + 1];
    uint8_t ranked[RANKED + 1];
    size_t count = 0;
    for (size_t place = 0; place < PFL_PYTHON_PLACES; place++) {
        if (2 * site->hits[place] < site->surveys)
            continue;
        double own = score(inquiry, place);
        size_t at = count;
        for (; at && scores[at - 1] < own; at--) {
            scores[at] = scores[at - 1];
            ranked[at] = ranked[at - 1];
        }
        scores[at] = own;
        ranked[at] = (uint8_t)place;
        count += count < RANKED;
    }
    memcpy(site->ranked, ranked, count);
    site->ranked_count = count;
}

/* The right place must not lose to a stale one only because its function is new to us. */
static bool is_worth_searching(const struct inquiry *inquiry, size_t place)
{
    const struct pfl_python_places *places = inquiry->places;
    if (inquiry->site->surveys >= FEW_SURVEYS && !inquiry->site->hits[place])
        return false;
    bool is_new_site = inquiry->site->surveys < 2;
    return place == places->reference || agreement(places, place) > PROMISING ||
           (is_new_site &&
            (place < PFL_REGISTERS || places->places[places->reference].compared < FEW_SURVEYS));
}

static void survey_instructions(const struct inquiry *inquiry)
{
    struct pfl_python_places *places = inquiry->places;
    struct site *site = inquiry->site;
    struct pfl_python_position positions[PFL_PYTHON_PLACES] = {0};
    if (site->ranked_count)
        discover_at(inquiry, site->ranked[0]);
    for (size_t place = 0; place < inquiry->activation->count; place++)
        if (is_worth_searching(inquiry, place))
            discover_at(inquiry, place);

    for (size_t place = 0; place < inquiry->activation->count; place++) {
        positions[place] = position_at(inquiry, place);
        if (!positions[place].code)
            continue;
        site->hits[place]++;
        places->places[place].hits += inquiry->activation->site != 0;
        if (place < PFL_REGISTERS &&
            places->places[place].hits > places->places[places->reference].hits)
            places->reference = (unsigned)place;
    }
    struct pfl_python_position reference = positions[places->reference];
    for (size_t place = 0; reference.code && place < inquiry->activation->count; place++) {
        places->places[place].compared += positions[place].code != NULL;
        places->places[place].agreements += is_same_function(positions[place], reference);
    }
    site->surveys++;
    rank_places(inquiry);
}

static bool is_usual_for_frames(const struct pfl_python_places *places, size_t place)
{
    for (size_t other = 0; other < PFL_PYTHON_PLACES; other++)
        if (places->places[other].frames > 2 * places->places[place].frames)
            return false;
    return true;
}

/*
 * Until a site has counts of its own, it takes the place that is the most usual at all sites. Once
 * any usual place has the caller's frame, the function has returned, even if another has its own.
 */
static void choose_frame_place(const struct inquiry *inquiry)
{
    struct site *site = inquiry->site;
    uint64_t best = 0;
    for (size_t kind = 0; kind < 2; kind++) {
        for (size_t place = 0; place < PFL_PYTHON_PLACES; place++) {
            uint64_t count = site->frames[kind][place];
            count *= kind && count && is_usual_for_frames(inquiry->places, place) ? 5 : 4;
            uint64_t own = count << 48 | inquiry->places->places[place].frames;
            if (own <= best || !word_at(inquiry, place))
                continue;
            best = own;
            site->frame_place = (uint8_t)place;
            site->is_returning = kind;
        }
    }
}

static void survey_frames(const struct inquiry *inquiry, const struct pfl_python_code *code)
{
    const struct pfl_python_codes *codes = inquiry->codes;
    for (size_t place = 0; code && place < inquiry->activation->count; place++) {
        uint64_t word = word_at(inquiry, place);
        bool is_frame;
        if (pfl_python_has_data_stack(codes->heap.layout)) {
            is_frame = pfl_python_sightings_have(inquiry->sightings, code, word, false);
            inquiry->site->frames[1][place] +=
                pfl_python_sightings_have(inquiry->sightings, code, word, true);
        } else {
            const struct pfl_python_code *known = pfl_map_get_pointer(&codes->by_address, word);
            is_frame = known && known->bytecode == code->bytecode;
        }
        inquiry->site->frames[0][place] += is_frame;
        inquiry->places->places[place].frames += is_frame;
    }
    choose_frame_place(inquiry);
}

static void halve_counts(struct site *site)
{
    site->surveys /= 2;
    for (size_t place = 0; place < PFL_PYTHON_PLACES; place++) {
        site->hits[place] /= 2;
        site->frames[0][place] /= 2;
        site->frames[1][place] /= 2;
    }
}

/*
 * Some places hold the start of the bytecode, of the instruction, or of the next one. During a
 * call, the last of these is just past the instruction that made it.
 */
static uint64_t instruction_offset(const struct inquiry *inquiry, struct pfl_python_position first)
{
    uint64_t offset = first.offset;
    for (size_t i = 0; i < inquiry->site->ranked_count; i++) {
        struct pfl_python_position other = position_at(inquiry, inquiry->site->ranked[i]);
        bool is_further = inquiry->activation->site && other.offset > offset &&
                          other.offset - offset <= LONGEST_INSTRUCTION &&
                          reliability(inquiry->site, inquiry->site->ranked[i]) > RELIABLE;
        if (!is_same_function(other, first) || (offset && !is_further))
            continue;
        bool is_last = offset;
        offset = other.offset;
        if (is_last)
            break;
    }
    return offset && (inquiry->activation->site || offset == first.code->size) ? offset - 2
                                                                               : offset;
}

/* Only another trusted place can cast doubt on a trusted one. */
static bool is_undisputed(const struct inquiry *inquiry, size_t place,
                          struct pfl_python_position position)
{
    const struct site *site = inquiry->site;
    bool is_trusted = agreement(inquiry->places, place) > TRUSTED;
    for (size_t i = 0; i < site->ranked_count; i++) {
        size_t other = site->ranked[i];
        struct pfl_python_position claim = position_at(inquiry, other);
        if (reliability(site, other) > RELIABLE && claim.code &&
            !is_same_function(claim, position) &&
            (!is_trusted || agreement(inquiry->places, other) > TRUSTED))
            return false;
    }
    return is_trusted || (site->surveys >= FEW_SURVEYS && reliability(site, place) > RELIABLE);
}

static struct pfl_python_finding find_instruction(const struct inquiry *inquiry, bool needs_trust)
{
    for (size_t i = 0; i < inquiry->site->ranked_count; i++) {
        size_t place = inquiry->site->ranked[i];
        if (needs_trust && agreement(inquiry->places, place) <= TRUSTED)
            continue;
        struct pfl_python_position position =
            i ? position_at(inquiry, place) : discover_at(inquiry, place);
        if (position.code)
            return (struct pfl_python_finding){
                .position = {position.code, instruction_offset(inquiry, position)},
                .pointer = word_at(inquiry, place),
                .is_likely = reliability(inquiry->site, place) > RELIABLE,
                .is_exact = is_undisputed(inquiry, place, position)};
    }
    return (struct pfl_python_finding){0};
}

/* Completes a finding from the site's place for the frame, or for the code object. */
static void add_frame(const struct inquiry *inquiry, struct pfl_python_finding *finding)
{
    uint64_t word = word_at(inquiry, inquiry->site->frame_place);
    if (pfl_python_has_data_stack(inquiry->codes->heap.layout)) {
        finding->frame = pfl_python_may_point(word) ? word : 0;
        finding->is_returning = inquiry->site->is_returning;
        return;
    }
    struct pfl_python_position own = {pfl_python_codes_get(inquiry->codes, word), 0};
    if (is_same_function(own, finding->position))
        finding->position.code = own.code;
    else
        *finding = (struct pfl_python_finding){.position = own};
}

static struct site *site_of(struct pfl_python_places *places, uint64_t address)
{
    struct site *site = pfl_map_get_pointer(&places->sites, address);
    if (site)
        return site;
    site = calloc(1, sizeof *site);
    if (site && pfl_map_set_pointer(&places->sites, address, site))
        return site;
    free(site);
    return NULL;
}

struct pfl_python_finding pfl_python_places_find(struct pfl_python_places *places,
                                                 struct pfl_python_codes *codes,
                                                 const struct pfl_python_sightings *sightings,
                                                 const struct pfl_python_activation *activation)
{
    struct site *site = site_of(places, activation->site);
    const struct inquiry inquiry = {places, codes, sightings, activation, site};
    if (!site)
        return (struct pfl_python_finding){0};
    bool is_survey = site->visits < FIRST_SURVEYS || site->visits % SURVEY_INTERVAL == 0;
    if (!site->visits++)
        choose_frame_place(&inquiry);
    if (site->surveys == MOST_SURVEYS)
        halve_counts(site);
    if (is_survey)
        survey_instructions(&inquiry);
    struct pfl_python_finding finding = find_instruction(&inquiry, true);
    if (!finding.position.code)
        finding = find_instruction(&inquiry, false);
    if (is_survey)
        survey_frames(&inquiry, finding.position.code);
    add_frame(&inquiry, &finding);

    /* Until a site has shown a function in its own frame, it may be one where functions return. */
    finding.is_exact = finding.is_exact && !finding.is_returning &&
                       site->frames[0][site->frame_place] &&
                       codes->now >= finding.position.code->doubtful_until;
    return finding;
}
