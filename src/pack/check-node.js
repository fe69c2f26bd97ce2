// Plain JavaScript, so that it can tell an older Node what is wrong before that Node meets code it cannot load.
const NEEDED = 24;

if (Number.parseInt(process.versions.node, 10) < NEEDED) {
  console.error(
    `charm-pack needs Node ${NEEDED} or later, because a charm carries the Node that packs it. This is Node ${process.versions.node}.\n` +
      `Put a newer one first on PATH: an official build, or \`micromamba create -n charm -c conda-forge nodejs=${NEEDED}\`.`,
  );
  process.exit(1);
}
