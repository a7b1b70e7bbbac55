/* The kernels of serve.c in OpenCL C; it defines the sizes. A work-group has one work-item for each column of a row. */

/* One work-group for each token. */
__kernel void embed(__global const int *tokens, __global const int *position, __global const float *table,
                    __global float *rows, int count) {
    int i = get_group_id(0);
    int j = get_local_id(0);
    rows[i * WIDTH + j] = table[tokens[i] * WIDTH + j] + sin((float)((*position + i) * (j + 1)));
}

__kernel void append(__global const float *rows, __global const int *position, __global float *cache, int count) {
    size_t at = *position * WIDTH + get_global_id(0);
    if (at < CONTEXT * WIDTH) {
        cache[at] = rows[get_global_id(0)];
    }
}

static float dot_rows(__global const float *a, __global const float *b) {
    float sum = 0;
    for (int j = 0; j < WIDTH; j++) {
        sum += a[j] * b[j];
    }
    return sum;
}

/* The work-items share out the weights, then each mixes its column. The task's shared bytes size `weights`. */
__kernel void attend(__global const float *cache, __global const int *position, __global float *mixed, int count,
                     __local float *weights) {
    int last = min(*position + count, CONTEXT) - 1;
    int j = get_local_id(0);
    for (int i = j; i <= last; i += WIDTH) {
        weights[i] = tanh(dot_rows(cache + last * WIDTH, cache + i * WIDTH));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int i = 0; i <= last; i++) {
        sum += weights[i] * cache[i * WIDTH + (j + 1) % WIDTH];
    }
    mixed[j] = sum;
}

__kernel void choose(__global const float *mixed, __global const float *table, __global int *next) {
    __local float scores[VOCABULARY];
    for (int token = get_local_id(0); token < VOCABULARY; token += WIDTH) {
        scores[token] = dot_rows(mixed, table + token * WIDTH);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        int best = 0;
        for (int token = 1; token < VOCABULARY; token++) {
            best = scores[token] > scores[best] ? token : best;
        }
        *next = best;
    }
}
