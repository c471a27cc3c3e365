// What the suites' pages add to the form that any benchmark gets from its axes.
//
// sections  The axes in plain sight, by heading. The others are folded away.
// fields    For an axis: its `label` and `help`; `half` for half the width; `stops` for a slider, whose ends are
//           also its limits; `oneOf` for a few values to pick one from; `menu` for a drop-down list;
//           `endsPreset` if giving it a value drops the preset.
// start     The axes and the preset that the form opens with.
// sweeps    Values that one click varies, one axis at a time.

const upTo = (last) => Array.from({ length: last }, (_, index) => index + 1);
const half = (label) => ({ label, half: true, help: "" });
const contenders = { label: "Contenders", help: "" };

const SUITES = {
  loader: {
    sections: {
      Data: ["data", "preset", "samples", "image_size"],
      Storage: ["cache", "simulated_latency_ms"],
      Race: ["workers", "batch_size", "library", "mine"],
    },
    fields: {
      data: { label: "Data source", help: "A folder of images, a tar, Parquet or a URL.", endsPreset: true },
      synthetic: { label: "Generated photos", menu: true },
      cache: { label: "Page cache", help: "Warm unless chosen. Cold empties it before every epoch." },
      simulated_latency_ms: { label: "Simulated latency, ms", help: "Each opening of a file waits this long." },
      samples: {
        label: "Data set size",
        help: "",
        stops: [100, 256, 512, 1024, 2000, 5000, 10000, 20000, 50000],
      },
      image_size: { oneOf: ["224", "256", "384", "512"], help: "" },
      library: contenders,
      mine: { label: "Your own loaders", help: "" },
      workers: { stops: upTo(16), help: "" },
      batch_size: { stops: [1, 2, 4, 8, 16, 32, 64, 128, 256], help: "" },
    },
    sweeps: { workers: ["1", "2", "4", "8", "16"], batch_size: ["8", "16", "32", "64", "128", "256"] },
  },
  conv: {
    sections: {
      Workload: [
        "layer",
        "input_channels",
        "output_channels",
        "input_size",
        "kernel_size",
        "batch_size",
        "padding",
        "stride",
        "iterations",
      ],
      Race: ["algorithm", "library"],
    },
    fields: {
      layer: { menu: true, help: "Fills in the sizes below. Edit any of them." },
      input_channels: half("Input channels"),
      output_channels: half("Output channels"),
      input_size: half("Input size"),
      kernel_size: half("Kernel size"),
      batch_size: half("Batch size"),
      padding: half("Padding"),
      stride: half("Stride"),
      iterations: half("Iterations"),
      algorithm: { label: "Algorithms", help: "ft is FFT and wt is Winograd. Some rivals run only as auto." },
      library: contenders,
    },
    start: { axes: { layer: ["vgg-a/conv5"] } },
  },
  storage: {
    sections: {
      Workload: ["preset", "data", "shape", "box", "strategy"],
      Race: ["library", "stored_chunks", "codec"],
    },
    fields: {
      data: { label: "Your array", help: "A Zarr, N5 or HDF5 path. It is only read.", endsPreset: true },
      shape: { label: "Array shape", help: "" },
      box: { help: "What each operation reads. Separate several with semicolons." },
      strategy: { help: "" },
      library: contenders,
      stored_chunks: { help: "" },
      codec: { help: "" },
      dtype: { label: "Data type", menu: true },
      tensorstore_spec: { label: "TensorStore spec", endsPreset: true },
      chunk_shape: { endsPreset: true },
      chunk_bytes: { endsPreset: true },
      alsologtostderr: { label: "Log to stderr" },
    },
    start: { preset: "overview", axes: { strategy: ["random", "sequential"] } },
  },
  pipeline: {
    sections: { Workload: ["preset", "shape", "k"], Race: ["library", "parallelism", "buffer_size"] },
    fields: {
      k: { label: "Work per element (k)" },
      library: contenders,
      element_sleep_ms: { label: "Element sleep (ms)" },
      consumer_sleep_ms: { label: "Consumer sleep (ms)" },
    },
  },
  transforms: { fields: { transform: { label: "Transforms" }, library: contenders } },
};

export function hintsFor(benchmark) {
  const named = (role) => benchmark.axes.filter((axis) => axis.role === role).map((axis) => axis.name);
  const plain = { sections: { Workload: ["preset", ...named("workload")], Race: named("knob") }, fields: {} };
  return { ...plain, ...(benchmark.suite && SUITES[benchmark.name]) };
}
