// Package shellgate is the Go client of the shellgate daemon.
// Requests and events are the messages of package shellgatev1.
package shellgate

import (
	"context"
	"crypto/tls"
	"math"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/local"
)

// Options say which daemon to reach. The zero value finds the one that serves the current folder.
type Options struct {
	// Address is a socket's path, "unix:///path" or "host:port".
	Address string
	// Token is a bearer token, for a daemon on TCP.
	Token string
	// TLS holds the authorities to trust and any client certificate, for a daemon on TCP.
	// If it is nil, the system's authorities are trusted.
	TLS *tls.Config
}

// A Client is a connection to a daemon. It is safe for concurrent use.
type Client struct {
	conn *grpc.ClientConn
}

// Connect returns a client, which dials in the background. Close it when done.
func Connect(options Options) (*Client, error) {
	if options.Address == "" {
		found, err := findDaemon()
		if err != nil {
			return nil, err
		}
		options.Address = found
	}
	target, dialOptions := route(options)
	faults := translator{options.Address}
	conn, err := grpc.Dial("passthrough:///"+target, append(dialOptions,
		// Events fit gRPC's default of 4 MiB, but a policy's files together may not.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithUnaryInterceptor(faults.unary),
		grpc.WithStreamInterceptor(faults.stream),
	)...)
	if err != nil {
		return nil, err
	}
	return &Client{conn}, nil
}

// Conn is the connection for any generated client, as in shellgatev1.NewPolicyServiceClient(c.Conn()).
// Its calls return the same errors as the Client's.
func (c *Client) Conn() grpc.ClientConnInterface { return c.conn }

// Close cancels the calls under way.
func (c *Client) Close() error { return c.conn.Close() }

func route(options Options) (target string, dialOptions []grpc.DialOption) {
	if path, ok := socketPath(options.Address); ok {
		dial := func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
		plain := grpc.WithTransportCredentials(local.NewCredentials())
		return "localhost", []grpc.DialOption{plain, grpc.WithContextDialer(dial)}
	}
	dialOptions = []grpc.DialOption{grpc.WithTransportCredentials(credentials.NewTLS(options.TLS))}
	if options.Token != "" {
		dialOptions = append(dialOptions, grpc.WithPerRPCCredentials(bearer(options.Token)))
	}
	return options.Address, dialOptions
}

type bearer string

func (token bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + strings.TrimSpace(string(token))}, nil
}

func (bearer) RequireTransportSecurity() bool { return true }
