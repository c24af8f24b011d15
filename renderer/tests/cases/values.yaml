count: 3
million: 1000000
ratio: 0.75
nothing: null
names: [b, a, null, c]
image: {repository: nginx, tag: "1.27", pull: {always: false}}
