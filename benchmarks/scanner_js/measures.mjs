// What is measured alike in Node and in Chromium. `read(path)` resolves to a file's bytes.

// Where the host offers it, this is CPU time: in Chromium, of the tab and of the process that stands in for a GPU.
const clock = async () => globalThis.cpuMs?.() ?? performance.now();

async function pictureIn(read, path) {
  const bytes = await read(path);
  const [width, height] = new Uint32Array(Uint8Array.from(bytes.subarray(0, 8)).buffer);
  return { width, height, data: bytes.subarray(8) };
}

/** Every fifth picture is searched twice: the second time, its details are in memory. */
export async function stills(db, read, paths) {
  const rows = [];
  for (const [number, path] of paths.entries()) {
    const [picture, started] = [await pictureIn(read, path), await clock()];
    const { verdict, hits } = await db.search(picture);
    const ended = await clock();
    const ms = number % 5 ? null : (await db.search(picture), (await clock()) - ended);
    rows.push({ verdict, id: hits[0]?.id ?? null, label: hits[0]?.label, first_ms: ended - started, ms });
  }
  return rows;
}

/** Every frame is given, and waited for. */
export async function frames(db, read, paths, rate) {
  await (await db.watch()).step(await pictureIn(read, paths[0]), 0); // a rehearsal, as MindAR has
  const [watch, rows] = [await db.watch({ pose: true }), []];
  for (const [number, path] of paths.entries()) {
    const [picture, started] = [await pictureIn(read, path), await clock()];
    const { hits } = await watch.step(picture, number / rate);
    rows.push({ ms: (await clock()) - started, shown: hits.map(({ label, outline }) => [label, outline]) });
  }
  watch.close();
  return rows;
}

/** The same for MindAR, with its default settings. Its next frame is drawn when it has finished with the last. */
export async function mindarFrames({ Compiler, Controller }, read, targets, paths) {
  const compiler = new Compiler();
  const data = [];
  for (const target of targets) data.push(...compiler.importData((await read(target)).buffer));
  compiler.data = data;
  const pictures = await Promise.all(paths.map((path) => pictureIn(read, path)));
  const { width, height } = pictures[0];
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const draw = ({ data }) =>
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(data), width), 0, 0);
  const controller = new Controller({ inputWidth: width, inputHeight: height });
  const { dimensions } = controller.addImageTargetsFromBuffer(compiler.exportData());
  draw(pictures[0]);
  controller.dummyRun(canvas);
  await controller.detect(canvas); // waits until the shaders have been compiled

  const outlineOf = (matrix, [w, h]) =>
    [
      [0, h],
      [w, h],
      [w, 0],
      [0, 0],
    ].map(([x, y]) => {
      const seen = new DOMMatrix(controller.getProjectionMatrix())
        .multiply(new DOMMatrix(matrix))
        .transformPoint({ x, y });
      return [((1 + seen.x / seen.w) * width) / 2, ((1 - seen.y / seen.w) * height) / 2];
    });
  const rows = [];
  const times = [await clock()];
  let shown = [];
  await new Promise((resolve) => {
    controller.onUpdate = ({ type, targetIndex, worldMatrix }) => {
      if (worldMatrix) shown.push([String(targetIndex), outlineOf(worldMatrix, dimensions[targetIndex])]);
      if (type !== "processDone") return;
      rows.push(shown);
      times.push(clock());
      if (rows.length === pictures.length) return resolve(controller.dispose());
      draw(pictures[rows.length]);
      shown = [];
    };
    // Its filter reads the clock, and must see the clip's time, not that of a slow machine.
    Date.now = () => (1000 * rows.length) / 15;
    controller.processVideo(canvas);
  });
  const at = await Promise.all(times);
  return rows.map((shown, number) => ({ shown, ms: at[number + 1] - at[number] }));
}

/** Run the element on the camera until the clip ends. Each frame carries its number, as bars in a corner. */
export async function camera(src, count) {
  const scanner = Object.assign(document.createElement("seenit-scanner"), { src });
  scanner.setAttribute("manual", "");
  document.body.append(scanner);
  await scanner.keptShare(); // loads it
  const data = new Uint8Array(48 * 2 * 4);
  const [played, followed] = [[], []];
  scanner.addEventListener("frame", ({ detail: { hits, sent_bytes, received_bytes } }) =>
    followed.push([performance.now(), hits.map(({ label }) => label), sent_bytes, received_bytes]),
  );
  await scanner.start();
  for (let number = 0; number < count - 1;) {
    await new Promise((resolve) => scanner.video.requestVideoFrameCallback(resolve));
    const now = performance.now();
    const frame = new VideoFrame(scanner.video);
    await frame.copyTo(data, { rect: { x: 0, y: 0, width: 48, height: 2 } }); // the luma comes first
    frame.close();
    number = Array.from({ length: 12 }, (_, bit) => (data[4 * bit + 2] > 128) << bit).reduce(
      (a, b) => a + b,
    );
    if (number < played.at(-1)?.[1]) break;
    played.push([now, number]);
  }
  scanner.stop();
  return { played, followed };
}
