#include "kernels.h"

namespace strew {
namespace {

Status run(Host& host, Arguments arguments) {
  switch (arguments.next<Kernel>()) {
    case Kernel::kConvert: return convert(host, arguments);
    case Kernel::kScatter: return scatter(host, arguments);
    case Kernel::kFillEmptyRows: return fill_empty_rows(host, arguments);
    case Kernel::kGather: return gather(host, arguments);
    case Kernel::kRaggedToDense: return ragged_to_dense(host, arguments);
    case Kernel::kRaggedGather: return ragged_gather(host, arguments);
    case Kernel::kRaggedRange: return ragged_range(host, arguments);
    case Kernel::kMultiHot: return multi_hot(host, arguments);
    case Kernel::kMapWithSegments: return map_with_segments(host, arguments);
    case Kernel::kLogOfSums: return log_of_sums(host, arguments);
    case Kernel::kSegmentStatistic: return segment_statistic(host, arguments);
    case Kernel::kSortIndices: return sort_indices(host, arguments);
    case Kernel::kSparseReshape: return sparse_reshape(host, arguments);
    case Kernel::kDenseToSparse: return dense_to_sparse(host, arguments);
    case Kernel::kUnique: return unique(host, arguments);
    case Kernel::kLookup: return lookup(host, arguments);
    case Kernel::kCheckCast: return check_cast(host, arguments);
    case Kernel::kCountIds: return count_ids(host, arguments);
    case Kernel::kCheckSplits: return check_splits(host, arguments);
    case Kernel::kSelectRows: return select_rows(host, arguments);
    case Kernel::kRangeSplits: return range_splits(host, arguments);
    case Kernel::kComparable: return comparable(host, arguments);
    case Kernel::kResolveIds: return resolve_ids(host, arguments);
    case Kernel::kRowIds: return row_ids(host, arguments);
    case Kernel::kFillTable: return fill_table(host, arguments);
    case Kernel::kFindInTable: return find_in_table(host, arguments);
    case Kernel::kUniqueStrings: return unique_strings(host, arguments);
    case Kernel::kFillStringTable: return fill_string_table(host, arguments);
    case Kernel::kFindStrings: return find_strings(host, arguments);
    case Kernel::kSumRows: return sum_rows(host, arguments);
    case Kernel::kWriteRows: return write_rows(host, arguments);
    case Kernel::kSplitCoordinates: return split_coordinates(host, arguments);
    case Kernel::kSegmentScan: return segment_scan(host, arguments);
    case Kernel::kSegmentSort: return segment_sort(host, arguments);
    case Kernel::kRowDots: return row_dots(host, arguments);
    case Kernel::kCountWinners: return count_winners(host, arguments);
    case Kernel::kSumMatches: return sum_matches(host, arguments);
    case Kernel::kRangeIds: return range_ids(host, arguments);
    case Kernel::kTakeWinners: return take_winners(host, arguments);
    case Kernel::kFind: return find(host, arguments);
    case Kernel::kCheckLabels: return check_labels(host, arguments);
    case Kernel::kBinIds: return bin_ids(host, arguments);
    case Kernel::kRanks: return ranks(host, arguments);
    case Kernel::kRolling: return rolling(host, arguments);
    case Kernel::kShift: return shift(host, arguments);
    case Kernel::kCovariance: return covariance(host, arguments);
  }
  return {};
}

}  // namespace

void strew_run(Host* host, const int64_t* words, Status* status) {
  *status = run(*host, Arguments(words));
}

}  // namespace strew
