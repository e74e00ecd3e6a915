// The default ids are hashes of paths, so that the bundle would depend on the folder that it is built in.
module.exports = { optimization: { moduleIds: 'natural', chunkIds: 'natural' } };
