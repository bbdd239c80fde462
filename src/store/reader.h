/* What a query needs of each kind of store. */
#ifndef PFL_STORE_READER_H
#define PFL_STORE_READER_H

#include "store/address.h"
#include "store/label_sums.h"
#include "store/loader.h"

struct pfl_store_question {
    struct pfl_store_address address;
    struct pfl_store_selection selection;
    struct perflet_error *error;
};

struct pfl_store_reader {
    /* It may be wider than the selection needs. */
    int (*measure)(const struct pfl_store_question *question, struct pfl_store_extent *extent);
    /* Gives the loader all but its finish. */
    int (*load)(const struct pfl_store_question *question, struct pfl_loader *loader);
    int (*sum_labels)(const struct pfl_store_question *question, struct pfl_label_sums *sums);
};

extern const struct pfl_store_reader pfl_directory_reader, pfl_clickhouse_reader;

#endif
