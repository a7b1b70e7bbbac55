/* The kernels of the OpenCL device's tests. */
typedef struct {
    int add;
    float scale;
    long more;
} settings;

typedef float real;

struct pair {
    int a;
    int b;
};

__kernel void add(__global const int *in, __global int *out, int amount) {
    out[get_global_id(0)] = in[get_global_id(0)] + amount;
}

__kernel void sum(__global const int *a, __constant int *b, __global int *out) {
    out[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
}

__kernel void values(__global int *out, uint u, long l, float f, double d, settings s, int3 v, short h, real r,
                     struct pair p) {
    int all[] = {u, l >> 32, f * 2, d * 4, s.add, s.scale * 2, s.more, v.x, v.z, h, r * 2, p.b};
    for (int i = 0; i < 12; i++) {
        out[i] = all[i];
    }
}

__kernel void shape(__global int *out) {
    size_t at = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    out[at] = get_group_id(0) + 10 * get_group_id(1) + 100 * get_group_id(2) + 1000 * get_local_size(1);
}

/* Reverses each work-group's part, through both local parameters. */
__kernel void reverse(__local int *first, __global const int *in, __local int *second, __global int *out) {
    size_t i = get_local_id(0);
    first[i] = in[get_global_id(0)];
    second[i] = 1000;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = first[get_local_size(0) - 1 - i] + second[i];
}

__kernel __attribute__((reqd_work_group_size(4, 1, 1))) void four(__global int *out) {
    out[get_global_id(0)] = 4;
}

/* Raises its own flag, and waits a while for the other's. */
__kernel void meet(volatile __global int *own, ulong other_address, __global int *met, long patience) {
    volatile __global int *other = (volatile __global int *)other_address;
    atomic_inc(own);
    while (atomic_add(other, 0) == 0 && patience-- > 0) {
    }
    *met = atomic_add(other, 0);
}

__kernel void paint(__global int *out, read_only image2d_t image) {}
