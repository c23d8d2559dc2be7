// The kernels. Each reads its arguments in the order that its caller in
// src/strew/_backends/compiled writes them.
#pragma once

#include "host.h"

namespace strew {

Status convert(Host& host, Arguments& arguments);
Status scatter(Host& host, Arguments& arguments);
Status fill_empty_rows(Host& host, Arguments& arguments);
Status gather(Host& host, Arguments& arguments);
Status ragged_to_dense(Host& host, Arguments& arguments);
Status ragged_gather(Host& host, Arguments& arguments);
Status ragged_range(Host& host, Arguments& arguments);
Status multi_hot(Host& host, Arguments& arguments);
Status map_with_segments(Host& host, Arguments& arguments);
Status log_of_sums(Host& host, Arguments& arguments);
Status segment_statistic(Host& host, Arguments& arguments);
Status sort_indices(Host& host, Arguments& arguments);
Status sparse_reshape(Host& host, Arguments& arguments);
Status dense_to_sparse(Host& host, Arguments& arguments);
Status unique(Host& host, Arguments& arguments);
Status lookup(Host& host, Arguments& arguments);
Status check_cast(Host& host, Arguments& arguments);
Status count_ids(Host& host, Arguments& arguments);
Status check_splits(Host& host, Arguments& arguments);
Status select_rows(Host& host, Arguments& arguments);
Status range_splits(Host& host, Arguments& arguments);
Status comparable(Host& host, Arguments& arguments);
Status resolve_ids(Host& host, Arguments& arguments);
Status row_ids(Host& host, Arguments& arguments);
Status fill_table(Host& host, Arguments& arguments);
Status find_in_table(Host& host, Arguments& arguments);
Status unique_strings(Host& host, Arguments& arguments);
Status fill_string_table(Host& host, Arguments& arguments);
Status find_strings(Host& host, Arguments& arguments);
Status sum_rows(Host& host, Arguments& arguments);
Status write_rows(Host& host, Arguments& arguments);
Status split_coordinates(Host& host, Arguments& arguments);
Status segment_scan(Host& host, Arguments& arguments);
Status segment_sort(Host& host, Arguments& arguments);
Status row_dots(Host& host, Arguments& arguments);
Status count_winners(Host& host, Arguments& arguments);
Status sum_matches(Host& host, Arguments& arguments);
Status range_ids(Host& host, Arguments& arguments);
Status take_winners(Host& host, Arguments& arguments);
Status find(Host& host, Arguments& arguments);
Status check_labels(Host& host, Arguments& arguments);
Status bin_ids(Host& host, Arguments& arguments);
Status ranks(Host& host, Arguments& arguments);
Status rolling(Host& host, Arguments& arguments);
Status shift(Host& host, Arguments& arguments);
Status covariance(Host& host, Arguments& arguments);

// A loop that converts between any two types, or copies if they are the same.
ConvertLoop converter(const Loops& loops, Type to, Type from);

}  // namespace strew
