#include "onnx/extent.h"

#include "base/checked.h"

static bool unbounded(int64_t value) {
    return value == INT64_MAX || value == INT64_MIN;
}

/* Where the two run off in opposite directions, the answer is `safe`. */
static int64_t add(int64_t a, int64_t b, int64_t safe) {
    int64_t sum;
    if (unbounded(a) || unbounded(b)) {
        return a == safe || b == safe ? safe : unbounded(a) ? a : b;
    }
    return __builtin_add_overflow(a, b, &sum) ? (a > 0 ? INT64_MAX : INT64_MIN) : sum;
}

static int64_t multiply(int64_t a, int64_t b) {
    int64_t product;
    if (a == 0 || b == 0) {
        return 0;
    }
    if (unbounded(a) || unbounded(b) || __builtin_mul_overflow(a, b, &product)) {
        return (a > 0) == (b > 0) ? INT64_MAX : INT64_MIN;
    }
    return product;
}

onnx_extent sw_extent_add(onnx_extent a, onnx_extent b) {
    onnx_extent sum = between(add(a.least, b.least, INT64_MIN), add(a.most, b.most, INT64_MAX));
    if (!unbounded(sum.most)) {
        sum.symbol = is_exact(b) ? a.symbol : is_exact(a) ? b.symbol : 0;
    }
    return sum;
}

onnx_extent sw_extent_sub(onnx_extent a, onnx_extent b) {
    if (a.symbol != 0 && a.symbol == b.symbol) {
        a = exactly(a.most);
        b = exactly(b.most);
    }
    return sw_extent_add(a, times(b, -1));
}

onnx_extent sw_extent_mul(onnx_extent a, onnx_extent b) {
    if (is_exactly(a, 1) || is_exactly(b, 1)) {
        return is_exactly(a, 1) ? b : a;
    }
    int64_t corners[] = {multiply(a.least, b.least), multiply(a.least, b.most), multiply(a.most, b.least)};
    onnx_extent product = exactly(multiply(a.most, b.most));
    for (int i = 0; i < 3; i++) {
        product = between(SW_MIN(product.least, corners[i]), SW_MAX(product.most, corners[i]));
    }
    return product;
}

static bool never_above(onnx_extent a, onnx_extent b) {
    return a.most <= (a.symbol != 0 && a.symbol == b.symbol ? b.most : b.least);
}

onnx_extent sw_extent_min(onnx_extent a, onnx_extent b) {
    return never_above(a, b) ? a : never_above(b, a) ? b : between(SW_MIN(a.least, b.least), SW_MIN(a.most, b.most));
}

onnx_extent sw_extent_max(onnx_extent a, onnx_extent b) {
    return never_above(a, b) ? b : never_above(b, a) ? a : between(SW_MAX(a.least, b.least), SW_MAX(a.most, b.most));
}

onnx_extent sw_extent_either(onnx_extent a, onnx_extent b) {
    return must_equal(a, b) ? a : between(SW_MIN(a.least, b.least), SW_MAX(a.most, b.most));
}

static int64_t divide(int64_t value, int64_t divisor, bool up) {
    int64_t rest = value % divisor;
    return unbounded(value) ? value : value / divisor + (up ? rest > 0 : -(rest < 0));
}

onnx_extent sw_extent_floor_div(onnx_extent a, int64_t divisor) {
    return divisor == 1 ? a : between(divide(a.least, divisor, false), divide(a.most, divisor, false));
}

onnx_extent sw_extent_ceil_div(onnx_extent a, int64_t divisor) {
    return divisor == 1 ? a : between(divide(a.least, divisor, true), divide(a.most, divisor, true));
}
